import { releaseLocks } from './locks';
import { unmountSmallDisks } from './small-disk';
import { removeScratchFolders, scratchEnvironment, scratchFolder } from './scratch';

export const mochaHooks = {
  beforeEach() {
    Object.assign(process.env, scratchEnvironment(scratchFolder()));
  },
  afterEach: releaseLocks,
  afterAll() {
    unmountSmallDisks();
    removeScratchFolders();
  },
};
