"""From metric SQL to alerts, cohorts, statistics and the verdict."""
