// Loaded before the command line. It makes Wine act as Windows does where the two differ, and sets what Wine would overwrite.
const fs = require('node:fs');
const path = require('node:path');

Object.assign(process.env, JSON.parse(process.env.WINDOWS_VARIABLES));

const { openSync, ftruncateSync, renameSync } = fs;
const NO_SHARING = 0x10000000;
const refused = (syscall, file) =>
  Object.assign(new Error(`EPERM: operation not permitted, ${syscall}`), { code: 'EPERM', syscall, path: file });

const appends = new Map();
fs.openSync = (file, flags = 'r', mode) => {
  const fd = openSync(file, flags, mode);
  appends.set(fd, typeof flags === 'string' ? flags.includes('a') : (flags & fs.constants.O_APPEND) !== 0);
  return fd;
};

fs.ftruncateSync = (fd, bytes) => {
  if (appends.get(fd)) throw refused('ftruncate');
  ftruncateSync(fd, bytes);
};

function holdsOpenFile(folder) {
  return fs.readdirSync(folder, { withFileTypes: true }).some((entry) => {
    const file = path.join(folder, entry.name);
    if (entry.isDirectory()) return holdsOpenFile(file);
    try {
      fs.closeSync(openSync(file, NO_SHARING));
      return false;
    } catch {
      return true;
    }
  });
}

const scanned = new Set();
fs.renameSync = (from, to) => {
  if (fs.existsSync(from) && fs.statSync(from).isDirectory() && holdsOpenFile(from)) throw refused('rename', from);
  // As if a virus scanner were reading each file just when it is first replaced.
  if (fs.existsSync(to) && !scanned.has(to) && scanned.add(to)) throw refused('rename', from);
  renameSync(from, to);
};

// Wine gives the local folder behind a UNC path, where Windows gives the path itself.
const isUnc = (file) => file.startsWith('\\\\');
const [{ native }, { realpath }] = [fs.realpathSync, fs.promises];
fs.realpathSync.native = (file) => (isUnc(file) ? fs.realpathSync(file) : native(file));
fs.promises.realpath = async (file) => (isUnc(file) ? fs.realpathSync(file) : realpath(file));

// The disk fills up in the middle of appending a line that holds this text.
const { FULL_DISK_AT } = process.env;
if (FULL_DISK_AT) {
  const { writeFileSync } = fs;
  fs.writeFileSync = (fd, content, options) => {
    if (!appends.get(fd) || !String(content).includes(FULL_DISK_AT)) return writeFileSync(fd, content, options);
    writeFileSync(fd, content.slice(0, 10));
    throw Object.assign(new Error('ENOSPC: no space left on device'), { code: 'ENOSPC', syscall: 'write' });
  };
}
