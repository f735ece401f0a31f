import * as path from 'node:path';
import { t } from '@vscode/l10n';
import { maskSecrets } from '../../core/backfill/secrets';
import { unlessItFails } from '../../core/errors';
import { isoTime } from '../../core/times';
import { firstTitle } from '../../core/titles';
import { refusal } from '../../core/wording/refusals';
import { childPath, realPathOf, statOf } from '../../system/files';
import { isLocal } from '../../system/probes';
import type { Moment } from '../abilities';
import { linksAmong } from '../passed-over';
import { FILES, LOG, readNote, type BundleNote } from './bundle';
import { localProjects, type Layout, type Standing } from './layout';
import type { Scanned } from './measuring';
import { filesAmong, membersAt } from './members';
import { Mover } from './moving';
import { aboutOther, PROMPTS } from './other-history';
import type { PileRow } from './piles';
import { keepReturnsOf, renew, writeReturn } from './returns';
import { Scanner } from './scanner';
import { SharedFiles, type Project } from './shared-files';

/** What a file store's scan, trash and archive share. */
export class Parts {
  readonly scanner: Scanner;
  readonly mover: Mover;
  readonly sharedFiles: SharedFiles;
  /** As of the last scan. */
  private standings = new Map<string, Standing>();

  constructor(
    readonly root: string,
    readonly layout: Layout,
  ) {
    this.scanner = new Scanner(root, layout);
    this.mover = new Mover(root, {
      owns: (id, name) => (name === PROMPTS.name ? id === PROMPTS.id : layout.owns(id, name)),
      isId: this.accepts,
    });
    const logsOf = (id: string): string[] => {
      const files = this.scanner.files().get(id);
      return files ? layout.logsOf(files) : [];
    };
    this.sharedFiles = new SharedFiles(root, layout.sharing, logsOf, this.projectOf);
  }

  /** Of a session in the store, or of one that lies in this bundle. */
  projectOf = (id: string, bundle?: string): Project =>
    bundle === undefined
      ? this.scanner.asLastSeen(id)?.description.project
      : unlessItFails(() => this.describeBundle(id, bundle).project);

  describeBundle(id: string, folder: string) {
    const { log, needs, parentId = null } = readNote(folder);
    const bundle = path.relative(this.root, folder).replaceAll(path.sep, '/');
    const others = filesAmong(membersAt(childPath(folder, FILES), '')).map(({ name }) => name);
    const placeOf = (name: string): string => `${bundle}/${name === log ? LOG : `${FILES}/${name}`}`;
    return { ...this.layout.describe({ id, log, others }, placeOf), needs, parentId };
  }

  aboutOther = (id: string) => aboutOther(id, (each) => this.layout.isId(each));

  accepts = (id: string): boolean => this.layout.isId(id) || this.aboutOther(id) !== undefined;

  /** A session or other history, as it is now. */
  toCopy = (id: string): Scanned | undefined => {
    if (!this.aboutOther(id)) return this.scanner.find(id);
    const files = this.scanner.otherHistory().get(id);
    return files && this.scanner.readOther(files);
  };

  async survey(moment: Omit<Moment, 'policy'>) {
    const sessions = await this.scanner.all(moment);
    const prompts = linksAmong([path.join(this.root, PROMPTS.name)]);
    const passedOver = [...this.scanner.passedOver, ...this.sharedFiles.passedOver(), ...prompts];
    const { of, notes = [], blocker } = await this.layout.standings(sessions, moment);
    const byId = (this.standings = new Map(sessions.map((session) => [session.id, of(session)])));
    const standingOf = (session: Scanned): Standing => byId.get(session.id) ?? of(session);
    return { sessions, standingOf, passedOver, notes, blocker };
  }

  /** What the agent leaves outside belongs to the home that it uses here, and not to a copy of a home or one that is gone. */
  async pileRows(projects: (string | null | undefined)[] = []): Promise<PileRow[]> {
    const usual = (await this.layout.locator.usualFolders?.()) ?? [];
    const isUsual = statOf(this.root) !== undefined && usual.some((folder) => realPathOf(folder) === this.root);
    const rows = this.layout.piles(localProjects(projects));
    return rows.map((row) => ({ ...row, outside: row.outside?.filter((folder) => isUsual && isLocal(folder)) }));
  }

  nameOf = ({ id, savedName }: Scanned): string | undefined => this.standings.get(id)?.name ?? savedName;

  titleOf(session: Scanned): string {
    const { title, startedAt } = session.description;
    const untitled = startedAt === null ? session.id : t`Untitled, ${isoTime(startedAt).slice(0, 10)}`;
    return firstTitle(this.nameOf(session)) ?? title ?? untitled;
  }

  noteOf(session: Scanned): Omit<BundleNote, 'version'> {
    const { id, log, description } = session;
    const [title, name] = [maskSecrets(this.titleOf(session)), this.nameOf(session)];
    const [{ needs, parentId }, isPinned] = [description, this.standings.get(id)?.isPinned];
    return { id, log, title, needs, parentId: parentId ?? undefined, name, isPinned };
  }

  /** Moves a bundle from the trash or an archive into the store. Returns whether the agent had pinned it. */
  async bringBack(id: string, bundle: string): Promise<boolean> {
    const { layout, mover, root, scanner } = this;
    if (scanner.filesOf(id)) throw refusal('exists');
    const { name, isPinned = false } = mover.check(bundle, id);
    await layout.whileIdle(this.aboutOther(id)?.sessionId ?? id, undefined, () => {
      const renewed = layout.renewsOnReturn ? renew(bundle) : undefined;
      if (renewed ?? name) writeReturn(root, id, { renewed, name });
      mover.putBack(bundle);
    });
    return isPinned;
  }

  forgetReturnsOfAbsent(): void {
    keepReturnsOf(this.root, (id) => this.scanner.files().has(id));
  }
}
