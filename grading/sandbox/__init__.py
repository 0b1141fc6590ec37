"""The only code that starts a candidate's processes. Stages get a `box.Sandbox` from `Context.sandbox`."""
