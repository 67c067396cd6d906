"""From coordinates to clusters: the graph, its eigenvectors, the merge tree and the count."""
