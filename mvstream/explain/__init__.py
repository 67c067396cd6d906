"""What a stream tells its operator: alerts, changes, profiles of clusters, and predictions."""
