"""From page to terms to verdict, the model format, and the shipped model."""
