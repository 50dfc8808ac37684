//! Folders, scans and seals, through the public API.
