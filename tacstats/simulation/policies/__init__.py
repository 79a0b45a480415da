"""Built-in kinds of policy: the kind `some-name` is the class `SomeName` in `some_name.py`."""
