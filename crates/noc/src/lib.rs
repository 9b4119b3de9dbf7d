//! An on-chip network: topologies, routing, links and routers.
