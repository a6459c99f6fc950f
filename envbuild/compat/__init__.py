"""The judge and the resolver. Nothing here reads a file or the network."""
