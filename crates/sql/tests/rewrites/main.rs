//! Each rewrite fires where it should, and declines a near miss.
