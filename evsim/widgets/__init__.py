"""The notebook workbench: `fn.editor()` and `sim.dashboard()`. Every button has a Python twin."""
