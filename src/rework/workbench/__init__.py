"""What a researcher works with: `rework.open`, queries, ideas, and the drafts made from them."""
