"""CUPTI: what the GPU itself says about its work. It is attached only for as long as it is needed."""
