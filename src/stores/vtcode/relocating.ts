import * as fs from 'node:fs';
import * as path from 'node:path';
import { t } from '@vscode/l10n';
import { Refusal } from '../../core/errors';
import { changeEach } from '../../core/job';
import { readBytes, statOf } from '../../system/files';
import { isLocal } from '../../system/probes';
import { removeStaleTemporaries, writeAtomically } from '../../system/writing';
import { MAX_RESUME_BYTES, type Relocating } from '../abilities';
import { whileIdle } from './guard';
import { sessionPath } from './layout';
import { isInProjects, listResumeFiles, metadataOf, withWorkspace } from './resume-archive';

/** The store moves with its project. But VT Code resumes a session only in the folder that its resume file names. */
export function relocatingOf(root: string): Relocating {
  const project = path.dirname(root);
  const workspaceOf = (file: string): string | undefined => {
    const named = metadataOf(file).workspace_path;
    return named && isLocal(named) && isInProjects(named, [project]) ? project : named;
  };
  return {
    caveat: t`VT Code cannot rewind code to a prompt from before the move.`,

    places(_moment, ids) {
      const { files } = listResumeFiles();
      const places = (ids ?? [...files.keys()]).flatMap((id) => {
        const listed = files.get(id);
        return listed ? { id, project: workspaceOf(listed.file), updatedAt: Math.floor(listed.stats.mtimeMs) } : [];
      });
      return Promise.resolve(places);
    },

    relocate(relocations, { job }) {
      const { files } = listResumeFiles();
      for (const folder of new Set(Array.from(files.values(), ({ file }) => path.dirname(file))))
        removeStaleTemporaries(folder);
      return changeEach(relocations, job, async ({ id, to }) => {
        const file = files.get(id)?.file;
        const from = file && workspaceOf(file);
        if (!file || !from || to === undefined || to === from) return false;
        if (from !== project && isLocal(from) && statOf(sessionPath(path.join(from, path.basename(root)), id)))
          throw new Refusal('elsewhere', t`It belongs to the project at ${from}, which still has it. Resume it there.`);
        const change = (): void => {
          const stats = fs.statSync(file);
          writeAtomically(file, withWorkspace(readBytes(file, MAX_RESUME_BYTES), to), stats);
          // VT Code sorts and deletes these files by their time.
          fs.utimesSync(file, stats.atimeMs / 1000, stats.mtimeMs / 1000);
        };
        if (statOf(sessionPath(root, id))) await whileIdle(root, id, change);
        else change();
        return true;
      });
    },
  };
}
