"""What a person sees: static HTML, plots and widgets."""
