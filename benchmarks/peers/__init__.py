"""sitesieve beside Squid, squidGuard, e2guardian and mitmdump, on loopback. Linux only."""
