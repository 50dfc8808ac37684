//! Lets a language model or an MCP client propose plans, and makes the data that trains a model.
//!
//! Internal to planwright. It neither times nor judges: `tune` does both.
