"""Records, and the files that hold them. docs/file-format.md describes the format.

A record is a dictionary of header fields, with a dictionary of arrays under "arrays". A file holds
one, and so does a pickle.

- `record` wraps one, to check each field as it is read. `migrations` brings an old one up to date.
- `archive` writes and reads the .npz file, and `labels` stores class labels there without pickle.
- `sums` has the fields for classes, features and sums. Those of a model are in `_core/records`.
"""
