"""The archive, the normalized events as Parquet, their relations, labels and bundles."""
