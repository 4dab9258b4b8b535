"""The documented address of the browser-use hook, which lives in `unstuck.integrations`."""
