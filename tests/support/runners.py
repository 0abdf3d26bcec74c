"""A small project for each test runner that `shard` knows.

Each has the tests a, b, c and d in one file, and e in another. A test adds its letter to the file
$TRACE, and does what the variable of its name in capitals says: fail, abort, hang, slow or flaky.
"""

import subprocess
import sys
from pathlib import Path

from support import FIXTURES
from support.programs import compile_tests, link_node_packages, need

PYTEST = (sys.executable, "-m", "pytest", "-p", "no:cacheprovider")

_PYTHON = """
import os, time

def act(name):
    seen = open(os.environ["TRACE"]).read()
    with open(os.environ["TRACE"], "a") as file:
        file.write(name)
    mood = os.environ.get(name.upper())
    print("last words of", name, flush=True)
    if mood == "abort": os.abort()
    if mood == "hang": time.sleep(600)
    assert mood != "fail" and (mood != "flaky" or name in seen), "it is wrong"
"""

_SHELL = """seen=$(cat "$TRACE"); printf $1 >> "$TRACE"
mood=$(printenv $(echo $1 | tr a-z A-Z))
echo last words of $1
case $mood in
  abort) kill -ABRT $$;;
  hang) sleep 600;;
  fail) echo it is wrong; exit 1;;
  flaky) case $seen in *$1*) ;; *) exit 1;; esac;;
esac
"""

_GO = """package act

import ("fmt"; "os"; "strings"; "syscall"; "testing"; "time")

func Act(t *testing.T, name string) {
    seen, _ := os.ReadFile(os.Getenv("TRACE"))
    file, _ := os.OpenFile(os.Getenv("TRACE"), os.O_APPEND|os.O_WRONLY, 0)
    file.WriteString(name)
    fmt.Print("last words of ", name)
    switch os.Getenv(strings.ToUpper(name)) {
    case "abort": syscall.Kill(os.Getpid(), syscall.SIGABRT); time.Sleep(time.Hour)
    case "panic": panic("no more")
    case "hang": time.Sleep(time.Hour)
    case "slow": time.Sleep(300 * time.Millisecond)
    case "fail": t.Error("it is wrong")
    case "flaky": if !strings.Contains(string(seen), name) { t.Error("it is wrong") }
    }
}
"""

_JAVASCRIPT = """const fs = require("node:fs");

module.exports = (name) => {
  const seen = fs.readFileSync(process.env.TRACE, "utf8");
  fs.appendFileSync(process.env.TRACE, name);
  const mood = process.env[name.toUpperCase()];
  fs.writeSync(2, `last words of ${name}\\n`);
  if (mood === "abort") process.kill(process.pid, "SIGABRT");
  while (mood === "hang") Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0);
  if (mood === "fail" || (mood === "flaky" && !seen.includes(name))) throw Error("it is wrong");
};
"""

_RUST = """use std::io::Write;

pub fn act(name: &str) {
    let trace = std::env::var("TRACE").unwrap();
    let seen = std::fs::read_to_string(&trace).unwrap();
    let mut file = std::fs::OpenOptions::new().append(true).open(trace).unwrap();
    file.write_all(name.as_bytes()).unwrap();
    println!("last words of {name}");
    match std::env::var(name.to_uppercase()).unwrap_or_default().as_str() {
        "abort" => std::process::abort(),
        "hang" => std::thread::sleep(std::time::Duration::from_secs(600)),
        "fail" => panic!("it is wrong"),
        "flaky" => assert!(seen.contains(name)),
        _ => {}
    }
}
"""

_FILES = {"one": "abcd", "two": "e"}


def write(files):
    for name, text in files.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(text)


def _write_tests(path, start, test):
    """Writes both files. `test` is a function of a letter."""
    write({path.format(file): start + "".join(map(test, own)) for file, own in _FILES.items()})


def pytest_project():
    write({"acting.py": _PYTHON})
    _write_tests(
        "test_{}.py", "from acting import act\n", lambda x: f"def test_{x}(): act('{x}')\n"
    )
    return PYTEST


def gtest_binary(folder):
    return compile_tests(FIXTURES / "letters.cc", folder / "letters")


def ctest_project(more=""):
    tests = "".join(f'add_test({x} sh "{Path.cwd()}/act.sh" {x})\n' for x in "abcde")
    write({"act.sh": _SHELL, "build/CTestTestfile.cmake": tests + more})
    return (need("ctest"), "--test-dir", "build")


def go_project():
    write({"go.mod": "module example.test/m\ngo 1.21\n", "act/act.go": _GO})
    _write_tests(
        "{0}/{0}_test.go",
        'package tests\nimport ("testing"; "example.test/m/act")\n',
        lambda x: f'func Test_{x}(t *testing.T) {{ act.Act(t, "{x}") }}\n',
    )
    return (need("go"), "test", "-vet=off", "./...")


def _javascript_project(script):
    link_node_packages()
    write({"act.cjs": _JAVASCRIPT, "package.json": f'{{"scripts": {{"test": "{script}"}}}}'})
    _write_tests(
        "src/{}.test.js",
        'const act = require("../act.cjs");\n',
        lambda x: f'describe("in (it)", () => {{ test("{x}", () => act("{x}")) }});\n',
    )


def jest_project():
    _javascript_project("jest")
    return ("node_modules/.bin/jest",)


def vitest_project():
    _javascript_project("vitest --globals")
    return ("node_modules/.bin/vitest", "run", "--globals")


def nextest_project():
    need("cargo-nextest")
    manifest = '[package]\nname = "work"\nversion = "1.0.0"\nedition = "2021"\n'
    manifest += "[lib]\ntest = false\n[profile.dev]\ndebug = false\n"
    write({"Cargo.toml": manifest, "src/lib.rs": _RUST})
    _write_tests("tests/{}.rs", "", lambda x: f'#[test] fn {x}() {{ work::act("{x}") }}\n')
    subprocess.run([need("cargo"), "test", "--quiet", "--no-run"], check=True)
    return ("cargo", "nextest", "run")
