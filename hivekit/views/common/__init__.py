"""The look and the parts that all views share."""
