"""Signs of rework in what was said. They guide labeling and the review, and are never a label."""
