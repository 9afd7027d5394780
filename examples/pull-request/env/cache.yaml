# The default port.
port: 6379
