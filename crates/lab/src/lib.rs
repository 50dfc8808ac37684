//! Internal to planwright: commands and builds as arms, and profiles.
