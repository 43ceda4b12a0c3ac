//! Converts the errors of the HDFS client.

use anyhow::{Result, anyhow};
use hdfs_native::HdfsError;

/// The server's own sentence, without its Java stack.
pub fn convert_error(error: HdfsError) -> anyhow::Error {
    let first_line = |text: &str| text.lines().next().unwrap_or_default().to_owned();
    match error {
        HdfsError::PermissionDenied(reason) => {
            anyhow!("{}; run as a user who may, with `kinit` or HADOOP_USER_NAME", first_line(&reason))
        }
        HdfsError::RPCError(_, reason) | HdfsError::FatalRPCError(_, reason) => anyhow!(first_line(&reason)),
        HdfsError::IOError(reason) => reason.into(),
        other => anyhow!(first_line(&other.to_string())),
    }
}

/// None where the path is missing, or leads through a file.
pub fn into_option<T>(result: hdfs_native::Result<T>) -> Result<Option<T>> {
    match result {
        Err(HdfsError::FileNotFound(_)) => Ok(None),
        Err(HdfsError::PermissionDenied(reason)) if reason.contains("is not a directory") => Ok(None),
        result => result.map(Some).map_err(convert_error),
    }
}
