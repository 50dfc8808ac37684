//! The `planwright` binary, run as a user runs it, against real servers.

mod advice;
mod agent;
mod bad_input;
mod bench;
mod capture;
mod cases;
mod changes;
mod check;
mod conditions;
#[cfg(feature = "engine")]
mod damage;
mod definitions;
mod demo;
mod deploy;
mod deploy_kills;
mod deploy_reach;
mod deploy_rules;
mod deploy_setup;
mod doctor;
#[cfg(feature = "engine")]
mod engine;
mod gate;
mod help;
mod interruptions;
mod limits;
mod live;
mod made_up;
#[cfg(feature = "workers")]
mod manual;
mod migration;
#[cfg(not(feature = "engine"))]
mod no_engine;
#[cfg(all(feature = "engine", not(feature = "workers")))]
mod no_workers;
#[cfg(feature = "engine")]
mod output;
mod parameters;
mod patch;
mod privacy;
mod probes;
mod proof;
mod prove;
mod report;
mod rewriting;
mod roles;
#[cfg(feature = "engine")]
mod s3;
#[cfg(feature = "engine")]
mod s3_faults;
mod sandbox;
mod saved_files;
#[cfg(feature = "engine")]
mod seal;
mod search;
#[cfg(feature = "engine")]
mod serve;
mod servers;
mod shop;
mod stash;
mod support;
mod terminals;
#[cfg(feature = "engine")]
mod ties;
mod triage;
mod untested_advice;
#[cfg(feature = "workers")]
mod workers;
