// Usage: node simulated_windows.mjs WEB_DIRECTORY DRIVE_DIRECTORY PROGRAM ARGUMENT...
// Runs PROGRAM with node:path's win32 over a file system that takes only Windows paths, and has the
// restrictions of Windows. DRIVE_DIRECTORY is C:\ and \\server\share\. The working directory is C:\work.
import fs from "node:fs";
import { win32 } from "node:path";

const [webDirectory, driveDirectory, name, ...args] = process.argv.slice(2);
const { runModule } = await import(`${webDirectory}/runtime/host.js`);
const { buildEnvironment } = await import(`${webDirectory}/npm/environment.js`);
const { NodeFileSystem } = await import(`${webDirectory}/npm/node_file_system.js`);
const { PathSyntax } = await import(`${webDirectory}/npm/path_syntax.js`);

function throwSystemError(code) {
  throw Object.assign(new Error(code), { code });
}

function toPosixPath(path) {
  if (path.includes("/")) throw new Error(`expected only backslashes in ${path}`);
  const absolutePath = win32.resolve("C:\\work", path);
  const { root } = win32.parse(absolutePath);
  if (!["C:\\", "\\\\server\\share\\"].includes(root)) throwSystemError("ENOENT");
  return `${driveDirectory}/${absolutePath.slice(root.length).replaceAll("\\", "/")}`;
}

const writableDescriptors = new Set();
const windowsFs = {
  ...fs,
  constants: { ...fs.constants, O_NOFOLLOW: undefined, O_NONBLOCK: undefined, O_NOCTTY: undefined },
  openSync(path, flags, mode) {
    const fd = fs.openSync(toPosixPath(path), flags, mode);
    if (flags & (fs.constants.O_WRONLY | fs.constants.O_RDWR)) writableDescriptors.add(fd);
    else writableDescriptors.delete(fd);
    return fd;
  },
  fsyncSync: (fd) => (writableDescriptors.has(fd) ? fs.fsyncSync(fd) : throwSystemError("EPERM")),
  renameSync(oldPath, newPath) {
    if (fs.statSync(toPosixPath(newPath), { throwIfNoEntry: false })?.isDirectory()) throwSystemError("EPERM");
    fs.renameSync(toPosixPath(oldPath), toPosixPath(newPath));
  },
  realpathSync: {
    native: (path) => Buffer.from(win32.join("C:\\", fs.realpathSync(toPosixPath(path)).slice(driveDirectory.length))),
  },
};
for (const method of ["access", "exists", "lstat", "mkdir", "readdir", "rmdir", "stat", "statfs", "unlink"])
  windowsFs[`${method}Sync`] = (path, ...rest) => fs[`${method}Sync`](toPosixPath(path), ...rest);

const fileSystem = new NodeFileSystem({ fs: windowsFs, path: win32 });
process.exitCode = await runModule(new WebAssembly.Module(fs.readFileSync(`${webDirectory}/lib/${name}.wasm`)), {
  fileSystem,
  args: [name, ...args],
  environment: buildEnvironment({ ...process.env, HOME: "C:\\Users\\auditor" }, new PathSyntax(win32)),
  stdin: fileSystem.wrapDescriptor(0),
  stdout: fileSystem.wrapDescriptor(1),
  stderr: fileSystem.wrapDescriptor(2),
});
