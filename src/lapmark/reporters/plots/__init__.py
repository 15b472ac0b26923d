"""Results as pictures. matplotlib is imported only once a figure is made."""
