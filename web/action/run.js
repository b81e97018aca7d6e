/** The step of action.yml that installs the package and runs it. No input passes through a shell. */
import { spawnSync } from "node:child_process";
import { appendFileSync, existsSync, mkdtempSync, readFileSync, statSync } from "node:fs";
import path from "node:path";

const EXIT_ERROR = 2;
/** The inputs that are options of the same name. Each line of an input is one occurrence. */
const OPTION_INPUTS = ["trust", "policy", "require-label", "allow", "min-receipts", "heads", "witnesses", "since", "until"];

/** @param {string} name */
function getVariable(name) {
  const value = process.env[name];
  if (!value) throw new Error(`the environment variable ${name} is not set`);
  return value;
}

/** @param {string} name */
function getInputLines(name) {
  /** @type {Record<string, string | undefined>} */
  const inputs = JSON.parse(getVariable("ARDYN_INPUTS"));
  return (inputs[name] ?? "")
    .split(/[\r\n]/)
    .map((line) => line.trim())
    .filter((line) => line !== "");
}

/**
 * Installs `specifier` under `directory`, and returns the directory of its programs.
 * @param {string} specifier
 * @param {string} directory
 */
function installPackage(specifier, directory) {
  // npm would take a relative path such as ci/ardyn.tgz for a repository on GitHub.
  const isFile = existsSync(specifier) || (specifier.endsWith(".tgz") && !URL.canParse(specifier));
  // On Windows, `npm` is a batch file, which only a shell can start.
  const [command, ...prefix] =
    process.platform === "win32"
      ? [process.execPath, path.join(path.dirname(process.execPath), "node_modules/npm/bin/npm-cli.js")]
      : ["npm"];
  const options = ["--prefix", directory, "--ignore-scripts", "--no-audit", "--no-fund", "--loglevel=error"];
  const args = [...prefix, "install", ...options, "--", isFile ? path.resolve(specifier) : specifier];
  if (spawnSync(command, args, { stdio: "inherit" }).status !== 0) throw new Error("npm cannot install the input package");
  const [name = ""] = Object.keys(JSON.parse(readFileSync(path.join(directory, "package.json"), "utf8")).dependencies);
  const programDirectory = path.join(directory, "node_modules", name, "bin");
  if (!existsSync(path.join(programDirectory, "ardyn-verify"))) throw new Error("the input package has no ardyn-verify");
  return programDirectory;
}

function runAction() {
  // The runner does not enforce `required`, and without `trust` the runner's own keys would be trusted.
  for (const name of ["package", "path", "trust"])
    if (getInputLines(name).length === 0) throw new Error(`the input ${name} is required`);
  const directory = mkdtempSync(path.join(getVariable("RUNNER_TEMP"), "ardyn-"));
  const programDirectory = installPackage(getInputLines("package").join(" "), directory);
  const sarifFile = path.join(directory, "receipts.sarif");
  const hasPolicy = getInputLines("policy").length > 0;
  const args = [
    path.join(programDirectory, hasPolicy ? "ardyn-audit" : "ardyn-verify"),
    ...(hasPolicy ? ["check"] : []),
    ...OPTION_INPUTS.flatMap((name) => getInputLines(name).map((value) => `--${name}=${value}`)),
    "--format=github",
    `--output=sarif=${sarifFile}`,
    `--output=markdown=${getVariable("GITHUB_STEP_SUMMARY")}`,
    "--",
    ...getInputLines("path"),
  ];
  const { status } = spawnSync(process.execPath, args, { stdio: ["ignore", "inherit", "inherit"] });
  if (statSync(sarifFile, { throwIfNoEntry: false })?.size)
    appendFileSync(getVariable("GITHUB_OUTPUT"), `sarif-file=${sarifFile}\n`);
  return status ?? EXIT_ERROR;
}

process.exitCode = EXIT_ERROR;
try {
  process.exitCode = runAction();
} catch (error) {
  console.log(`::error::${/** @type {Error} */ (error).message}`);
}
appendFileSync(getVariable("GITHUB_OUTPUT"), `exit-code=${process.exitCode}\n`);
