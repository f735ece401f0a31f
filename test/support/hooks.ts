import { loadSqlJs } from '../../src/system/sql-js';
import { releaseLocks } from './locks';
import { unmountSmallDisks } from './small-disk';
import { removeScratchFolders, scratchEnvironment, scratchFolder } from './scratch';

// We use no network, and reading extra certificates can double the time that each child process takes to start.
delete process.env.NODE_EXTRA_CA_CERTS;

export const mochaHooks = {
  beforeAll: loadSqlJs,
  beforeEach() {
    Object.assign(process.env, scratchEnvironment(scratchFolder()));
  },
  afterEach: releaseLocks,
  afterAll() {
    unmountSmallDisks();
    removeScratchFolders();
  },
};
