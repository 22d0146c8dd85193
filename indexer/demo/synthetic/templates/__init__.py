"""Parametric garment templates, written in the path notation of `indexer.demo.synthetic.shapes`."""
