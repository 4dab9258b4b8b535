"""The documented import path of the browser-use hook, which is implemented in `unstuck.integrations`."""
