"""Container readers: archives, delimited text, workbooks and XML to rows of raw cells."""
