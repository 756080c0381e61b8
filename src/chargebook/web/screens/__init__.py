"""The workbench: one module and one template to a screen."""
