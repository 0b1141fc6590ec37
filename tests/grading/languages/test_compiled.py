"""Go, Java and Rust."""

import pytest

from grading import engine
from grading.intake.received import Received
from grading.languages import LANGUAGES
from grading.languages.base import RESULTS
from grading.launch.commands import for_a_server
from grading.runtimes import hosts
from grading.stages.own_tests.results import cases_in
from tests.grading.contexts import PACKET, context_for, write

RUST_GATE = r"""
use std::{fs, io::{Read, Write}, net::TcpListener};
const LIMIT: u32 = 2;
struct Gate { folder: String }
impl Gate {
    fn open(path: &str) -> Self { fs::create_dir_all(path).unwrap(); Gate { folder: path.into() } }
    fn file(&self, key: &str) -> String {
        format!("{}/{}", self.folder, key.bytes().map(|b| format!("{b:02x}")).collect::<String>())
    }
    fn used(&self, key: &str) -> u32 { fs::read_to_string(self.file(key)).map_or(0, |n| n.parse().unwrap()) }
    fn take(&self, key: &str) -> bool {
        if self.used(key) >= LIMIT { return false; }
        fs::write(self.file(key), (self.used(key) + 1).to_string()).unwrap();
        true
    }
}
fn main() {
    let gate = Gate::open("data");
    let address = format!("127.0.0.1:{}", std::env::var("PORT").unwrap());
    for mut client in TcpListener::bind(address).unwrap().incoming().flatten() {
        let mut data = [0; 4096];
        let _ = client.read(&mut data);
        let text = String::from_utf8_lossy(&data);
        let [method, key, ..] = text.split(' ').collect::<Vec<_>>()[..] else { continue };
        let status = if method != "POST" || gate.take(key) { 200 } else { 429 };
        let _ = write!(client, "HTTP/1.1 {status} X\r\nConnection: close\r\n\r\n{}", gate.used(key));
    }
}
#[cfg(test)]
mod tests {
    use super::*;
    #[test]
    fn refuses_the_third() {
        let gate = Gate::open("/tmp/a");
        assert_eq!([gate.take("k"), gate.take("k"), gate.take("k")], [true, true, false]);
    }
    #[test]
    fn remembers() {
        Gate::open("/tmp/b").take("k");
        assert_eq!(Gate::open("/tmp/b").used("k"), 1);
    }
}
"""
GO_TESTS = """package a
import ("os"; "testing")
func TestTable(t *testing.T) {
    t.Run("right", func(t *testing.T) {})
    t.Run("unwritten", func(t *testing.T) { panic("to do") })
    t.Run("wrong", func(t *testing.T) { t.Error("got 3") })
}
func TestWaiting(t *testing.T) { t.Parallel() }
func TestLeaving(t *testing.T) { os.Exit(1) }
func TestLater(t *testing.T) {}
"""
MAIN = "package shop; class App { public static void main(String[] a) {} }"


@pytest.mark.slow
@pytest.mark.skipif(not hosts("rust"), reason="needs Rust")
def test_a_cargo_service_has_its_tests_run_over_each_fault(tmp_path):
    manifest = '[package]\nname = "gate"\nversion = "0.1.0"\nedition = "2021"\n'
    report = engine.grade(
        PACKET, Received(write(tmp_path, {"Cargo.toml": manifest, "src/main.rs": RUST_GATE}))
    )
    assert report.verdict == "pass"
    rows = [(test.name, test.path, test.result) for test in report.own_tests.tests]
    assert rows == [(name, "src/main.rs", "passed") for name in ("refuses_the_third", "remembers")]
    findings = {fault.id: fault.finding for fault in report.own_tests.faults}
    assert findings == {"limit": "caught", "refusal-counts": "missed", "amnesia": "caught"}


@pytest.mark.slow
@pytest.mark.skipif(not hosts("go"), reason="needs Go")
def test_go_tests_go_on_after_a_panic_or_an_exit(tmp_path):
    with context_for(tmp_path, {"a_test.go": GO_TESTS}).sandbox(test_command="go test ./...") as box:
        assert not box.run("go test ./...", timeout=120).ok
        cases = {case.id.partition("::")[2]: case for case in cases_in(box.read(RESULTS), "")}
    assert {name: case.result for name, case in cases.items()} == {
        "TestTable/right": "passed",
        "TestTable/unwritten": "failed",
        "TestTable/wrong": "failed",
        "TestWaiting": "passed",
        "TestLeaving": "failed",
        "TestLater": "passed",
    }
    assert "got 3" in cases["TestTable/wrong"].message


@pytest.mark.parametrize(
    ("files", "build", "run"),
    [
        ({"pom.xml": "<project/>"}, "mvn -q compile", '/web/target/classpath")" shop.App'),
        ({"build.gradle": "x", "README.md": "`./gradlew run --args='-p 1'`"}, "gradle -q", "shop.App -p 1"),
    ],
)
def test_a_java_build_tool_runs_once_and_not_at_each_start(tmp_path, files, build, run):
    module = {f"web/{next(iter(files))}": "x", "web/src/main/java/shop/App.java": MAIN}
    context = context_for(tmp_path, files | module)
    halves = LANGUAGES["java"].compile_apart(next(for_a_server(context)).text, context.code)
    assert halves[0].startswith(build)
    assert halves[1].startswith("java -cp")
    assert halves[1].endswith(run)
