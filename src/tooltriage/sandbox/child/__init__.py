"""Code that runs only inside sandbox processes. The host never imports it."""
