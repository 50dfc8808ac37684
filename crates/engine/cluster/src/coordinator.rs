//! The side that has the statement: sends each fragment to all workers, and reads their shards.

use std::collections::HashMap;
use std::path::Path;
use std::sync::Arc;

use arrow::datatypes::SchemaRef;
use async_trait::async_trait;
use datafusion::catalog::Session;
use datafusion::error::DataFusionError;
use datafusion::execution::SessionStateBuilder;
use datafusion::execution::context::QueryPlanner;
use datafusion::logical_expr::{LogicalPlan, LogicalPlanBuilder};
use datafusion_distributed::grpc::{BoxCloneSyncChannel, create_worker_client};
use datafusion_distributed::{
    ChannelResolver, DistributedExt, GetWorkerInfoRequest, NetworkCoalesceExec, RouteTasksEvent,
    RouteTasksEventResponse, SessionStateBuilderExt, WorkerChannel,
};
use futures::{SinkExt, StreamExt, TryStreamExt};
use planwright_exec::errors::external;
use planwright_exec::fragment::{Fragment, Workers, on_workers};
use planwright_exec::operator::{Batches, Plan};
use planwright_exec::tasks::Threads;
use planwright_exec::{Error, Query, Result};
use tokio::task::JoinSet;
use url::Url;

use crate::dial::Dialer;
use crate::fragment::{self, Codec};
use crate::{PEER_TIMEOUT, Secret, VERSION, errors, framing, network_threads, shards};

const MAX_WORKERS: usize = 256;
/// What may wait to be read from each worker.
const BUFFERED_BYTES: usize = 1 << 20;

#[derive(Debug)]
pub struct Cluster {
    /// The worker of each shard.
    shards: Vec<Url>,
    channels: Channels,
    threads: Threads,
}

#[derive(Clone, Debug)]
struct Channels(Arc<HashMap<Url, BoxCloneSyncChannel>>);

impl Cluster {
    /// Each worker must answer, prove who it is, and be of this version. Its certificate must come
    /// from one of `authorities`, which are the system's by default.
    pub fn connect(
        urls: &[String],
        secret: Option<&Secret>,
        authorities: Option<&Path>,
    ) -> Result<Cluster> {
        let mut shards: Vec<Url> = urls.iter().map(|url| parse(url)).collect::<Result<_>>()?;
        if !(1..=MAX_WORKERS).contains(&shards.len()) {
            let cause = format!("{} workers are named", shards.len());
            return Err(Error::invalid(cause, format!("name 1 to {MAX_WORKERS}")));
        }
        let greeting = |url| Dialer::new(url, secret, authorities).map(|it| greet(url, it));
        let greetings: Vec<_> = shards.iter().map(greeting).collect::<Result<_>>()?;
        let (threads, channels) = (network_threads()?, futures::future::try_join_all(greetings));
        let channels = shards.iter().cloned().zip(threads.runtime().block_on(channels)?).collect();
        // The planner would run a single shard on the coordinator.
        shards.resize(shards.len().max(2), shards[0].clone());
        Ok(Cluster { shards, channels: Channels(Arc::new(channels)), threads })
    }

    pub fn distribute(self: Arc<Self>, query: Query) -> Query {
        on_workers(query, self)
    }
}

fn parse(text: &str) -> Result<Url> {
    let is_plain = |url: &Url| {
        ["http", "https"].contains(&url.scheme())
            && url.origin().ascii_serialization() == errors::name(url)
    };
    Url::parse(text.trim()).ok().filter(is_plain).ok_or_else(|| {
        // It is not quoted, since it may hold a password.
        Error::invalid("a worker's URL is not of the form http[s]://HOST:PORT", "correct --workers")
    })
}

async fn greet(url: &Url, dialer: Dialer) -> Result<BoxCloneSyncChannel> {
    let channel = BoxCloneSyncChannel::new(dialer.channel().await?);
    let mut client = create_worker_client(channel.clone());
    let greeting =
        tokio::time::timeout(PEER_TIMEOUT, client.get_worker_info(GetWorkerInfoRequest {}));
    let answer = greeting.await.map_err(|_| errors::lost(url, "does not answer"))?;
    let version = answer.map_err(|error| errors::unpack(&error, url))?.version;
    if version != VERSION {
        let cause =
            format!("the worker {} is {version:.40?}, and this is {VERSION}", errors::name(url));
        return Err(Error::invalid(cause, "run the same planwright on every machine"));
    }
    Ok(channel)
}

#[async_trait]
impl ChannelResolver for Channels {
    async fn get_worker_client_for_url(
        &self,
        url: &Url,
    ) -> Result<Box<dyn WorkerChannel>, DataFusionError> {
        let unknown = || DataFusionError::Internal(format!("{url} is not a worker"));
        Ok(create_worker_client(self.0.get(url).ok_or_else(unknown)?.clone()))
    }
}

/// The engine has planned already.
#[derive(Debug)]
struct Planned(Plan);

#[async_trait]
impl QueryPlanner for Planned {
    async fn create_physical_plan(
        &self,
        _: &LogicalPlan,
        _: &dyn Session,
    ) -> Result<Plan, DataFusionError> {
        Ok(self.0.clone())
    }
}

impl Workers for Cluster {
    fn run(&self, fragment: &Fragment, schema: SchemaRef) -> Result<Batches> {
        let in_order = fragment.is_ordered();
        let fragment = postcard::to_stdvec(fragment).map_err(Error::internal)?;
        let (shards, channels) = (self.shards.clone(), self.channels.clone());
        let ((mut out, batches), mut task) = (futures::channel::mpsc::channel(0), JoinSet::new());
        let coordinate = async move {
            let fragment = fragment::plan(fragment, framing::schema(&schema));
            let network = Arc::new(NetworkCoalesceExec::try_new(fragment, shards.len(), 1)?);
            let plan = shards::merge(network, shards.clone(), schema, in_order);
            let route =
                move |_: RouteTasksEvent| Some(Ok(RouteTasksEventResponse::new(shards.clone())));
            let session = SessionStateBuilder::new()
                .with_query_planner(Arc::new(Planned(plan)))
                .with_distributed_planner()
                .with_distributed_user_codec(Codec)
                .with_distributed_channel_resolver(channels)
                .with_distributed_route_tasks_handler(route)
                .with_distributed_metrics_collection(false)?
                .with_distributed_worker_connection_buffer_budget_bytes(BUFFERED_BYTES)?
                .build();
            let nothing = LogicalPlanBuilder::empty(false).build()?;
            let plan = session.query_planner().create_physical_plan(&nothing, &session).await?;
            let mut rows = plan.execute(0, session.task_ctx())?;
            while let Some(next) = rows.try_next().await? {
                if out.send(Ok(next)).await.is_err() {
                    break;
                }
            }
            Ok::<_, DataFusionError>(())
        };
        task.spawn_on(coordinate, self.threads.runtime().handle());
        let outcome = futures::stream::once(async move {
            match task.join_next().await {
                Some(Ok(Ok(()))) => None,
                Some(Ok(Err(error))) => Some(Err(errors::of_coordinator(&error))),
                _ => Some(Err(Error::internal("the coordinator stopped"))),
            }
        });
        let batches = batches.chain(outcome.filter_map(std::future::ready));
        Ok(batches.map_err(external).boxed())
    }
}
