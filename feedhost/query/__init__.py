"""The query language that search, filters, watches and mixes share."""
