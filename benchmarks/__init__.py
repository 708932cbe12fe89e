"""The measurements that the manual quotes. Each runs beside its peers, on the machine at hand."""
