"""For a stock mitmproxy: mitmdump -s "$(sitesieve script)"."""

from sitesieve.proxy.stock import Stock

addons = [Stock()]
