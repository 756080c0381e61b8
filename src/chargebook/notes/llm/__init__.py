"""The language-model reader. It sends masked notes out, so it runs only when it is named."""
