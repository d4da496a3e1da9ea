"""The two apps that the proxy can wrap: the relay to an engine and the embedded search API."""
