"""The person's own model, through their own client, for suggestions and for the audit's fixes."""
