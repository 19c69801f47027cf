"""The classifiers of pictures of interchanges."""
