//! Finds Spark, and compiles the driver against it the first time.

use anyhow::{Context, Result, ensure};
use millrace_system::get_cache_directory;
use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

macro_rules! sources {
    ($($name:literal),*) => { [$(($name, include_str!(concat!("../../../../spark/millrace/", $name)))),*] };
}

const SOURCES: [(&str, &str); 5] = sources!["Blocks.java", "Driver.java", "Frame.java", "Reports.java", "Task.java"];

/// SPARK_HOME, or else the Spark whose `spark-submit` is on the PATH, or else pyspark's.
pub fn spark_home() -> Result<PathBuf> {
    if let Some(home) = env::var_os("SPARK_HOME").filter(|home| !home.is_empty()).map(PathBuf::from) {
        ensure!(
            home.join("jars").is_dir(),
            "SPARK_HOME is {}, which has no `jars`; set it to Spark's directory",
            home.display()
        );
        return Ok(home);
    }
    let submit = env::split_paths(&env::var_os("PATH").unwrap_or_default())
        .find_map(|directory| directory.join("spark-submit").canonicalize().ok());
    let unpacked =
        submit.as_ref().and_then(|submit| submit.ancestors().nth(2)).filter(|home| home.join("jars").is_dir());
    let installed = || {
        let beside = submit.as_ref().map(|submit| submit.with_file_name("python3")).filter(|python| python.exists());
        let find = "import importlib.util as u; print(u.find_spec('pyspark').submodule_search_locations[0], end='')";
        let found =
            Command::new(beside.unwrap_or("python3".into())).args(["-c", find]).current_dir("/").output().ok()?;
        String::from_utf8(found.stdout).ok().filter(|_| found.status.success()).map(PathBuf::from)
    };
    unpacked
        .map(PathBuf::from)
        .or_else(installed)
        .context("cannot find Spark; set SPARK_HOME, or run `pip install pyspark`")
}

fn run_jdk(tool: &str, directory: &Path, args: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Result<()> {
    let program = env::var_os("JAVA_HOME").map_or_else(|| tool.into(), |home| Path::new(&home).join("bin").join(tool));
    let ran = Command::new(&program).arg("-J-XX:TieredStopAtLevel=1").args(args).current_dir(directory).output();
    let ran = ran.with_context(|| {
        format!("cannot run {}; install a JDK on this machine, or set JAVA_HOME to one", program.display())
    })?;
    ensure!(ran.status.success(), "{}", String::from_utf8_lossy(&ran.stderr).trim_end());
    Ok(())
}

/// From the cache, or else built in `scratch`.
pub fn jar(spark: &Path, scratch: &Path) -> Result<PathBuf> {
    let mut jars: Vec<_> = fs::read_dir(spark.join("jars"))?.flatten().map(|jar| jar.file_name()).collect();
    jars.sort();
    let name =
        format!("millrace-{:032x}.jar", twox_hash::XxHash3_128::oneshot(format!("{SOURCES:?}{jars:?}").as_bytes()));
    let cache = get_cache_directory("spark").unwrap_or_else(|| scratch.into());
    let jar = std::path::absolute(cache.join(name))?;
    if !jar.exists() {
        let (build, classes) = (tempfile::tempdir_in(&cache)?, std::path::absolute(spark.join("jars/*"))?);
        SOURCES.iter().try_for_each(|(name, text)| fs::write(build.path().join(name), text))?;
        // Executors may have an older Java than this machine.
        let options = ["-nowarn", "-proc:none", "-source", "8", "-target", "8", "-d", ".", "-cp"].map(OsStr::new);
        let args = options.into_iter().chain([classes.as_os_str()]).chain(SOURCES.map(|(name, _)| OsStr::new(name)));
        run_jdk("javac", build.path(), args)
            .with_context(|| format!("cannot build the driver for the Spark in {}", spark.display()))?;
        run_jdk("jar", build.path(), ["cf", "driver.jar", "millrace"])?;
        millrace_system::write_atomically(&jar, &fs::read(build.path().join("driver.jar"))?)?;
    }
    Ok(jar)
}
