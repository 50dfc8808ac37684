//! Internal to planwright: the engine on the PostgreSQL wire and across workers.

pub mod cluster;
