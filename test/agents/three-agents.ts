import assert from 'node:assert/strict';
import * as fs from 'node:fs';
import * as path from 'node:path';
import { eventually, writeFile } from '../support/scratch';
import { TestStore } from '../support/vtcode-store';
import * as claudeMock from './claude-code-mock';
import { ClaudeCodeProgram } from './claude-code-program';
import * as codexMock from './codex-model';
import { CodexProgram } from './codex-program';
import * as vtcodeMock from './vtcode-model';
import { VtcodeProgram } from './vtcode-program';

// The real VT Code, Claude Code and Codex in one project, for the tests in which that project changes its place.

export type Family = Record<'parent' | 'fork', string>;
export interface Made {
  vtcode: Family & { subagent: string };
  /** Its subagent is a file in the parent's folder. */
  claude: Family;
  codex: Family & { subagent: string };
}

const [FIRST, FORKED, NAME] = ['Plant the quinces', 'Try the medlars', 'Orchard plan'];
const MEMORY = 'The ladder is behind the barn.';

export async function startModels() {
  const [vtcode, claude, codex] = await Promise.all([
    new vtcodeMock.VtcodeModel().start(),
    new claudeMock.MockMessages().start(),
    new codexMock.CodexModel().start(),
  ]);
  return { vtcode, claude, codex, stop: () => [vtcode, claude, codex].forEach((model) => model.stop()) };
}

/** Sets the agents up in this home, for this project, which becomes a git repository. Our own commands then use that home too. */
export class ThreeAgents {
  readonly vtcode: VtcodeProgram;
  readonly claude: ClaudeCodeProgram;
  readonly codex: CodexProgram;

  constructor(
    home: string,
    readonly project: string,
    private readonly models: Awaited<ReturnType<typeof startModels>>,
  ) {
    this.vtcode = new VtcodeProgram(home, models.vtcode.url);
    this.claude = new ClaudeCodeProgram(home, models.claude.url, project);
    this.codex = new CodexProgram(home, models.codex.url, project);
    Object.assign(process.env, {
      HOME: home,
      XDG_STATE_HOME: path.join(home, '.local/state'),
      VT_SESSION_DIR: '',
      PATH: `${path.join(process.env.AGENTS_PREFIX!, 'codex/node_modules/.bin')}:${process.env.PATH}`,
    });
  }

  /** In each agent a session with a subagent, and a fork of it. Claude Code gets a memory too, and Codex's session a name. */
  async makeSessions(): Promise<Made> {
    return { vtcode: await this.makeInVtcode(), claude: await this.makeInClaude(), codex: await this.makeInCodex() };
  }

  /** With no help from us, each agent must find the sessions in this project, and send the model their earlier turns. */
  async assertListedAndResumed({ vtcode, claude, codex }: Made): Promise<void> {
    await this.assertInVtcode(vtcode);
    await this.assertInClaude(claude);
    await this.assertInCodex(codex);
  }

  stop(): void {
    this.vtcode.stop();
  }

  private async chat(line: string, ...prompts: string[]): Promise<string> {
    const chat = await this.vtcode.chat(new TestStore(this.project), line);
    let id = '';
    for (const prompt of prompts) id = await chat.ask(prompt);
    await chat.close();
    return id;
  }

  private async makeInVtcode(): Promise<Made['vtcode']> {
    const parent = await this.chat('vtcode chat', FIRST, vtcodeMock.DELEGATE);
    const subagent = new TestStore(this.project).ids().find((id) => id !== parent)!;
    return { parent, subagent, fork: await this.chat(`vtcode --fork-session ${parent}`, FORKED) };
  }

  private async assertInVtcode({ parent, fork, subagent }: Made['vtcode']): Promise<void> {
    // This takes the latest session that it lists for the folder.
    assert.ok([parent, fork].includes(await this.chat('vtcode continue', 'Which one is this')));
    for (const [id, earlier] of [
      [parent, `${FIRST}.*tool_calls`],
      [fork, `${FIRST}.*${FORKED}`],
    ]) {
      const prompt = `Go on with the ${id === fork ? 'fork' : 'parent'}`;
      assert.equal(await this.chat(`vtcode --resume ${id}`, prompt), id);
      assert.match(this.models.vtcode.inputWith(prompt)!, new RegExp(earlier));
    }
    assert.ok(new TestStore(this.project).has(subagent, 'events.jsonl'));
  }

  private filesOfClaude(end: string): string[] {
    const projects = path.join(this.claude.root, 'projects');
    const names = fs.readdirSync(projects, { recursive: true, encoding: 'utf8' });
    return names.filter((name) => new RegExp(`${end}$`).test(name)).map((name) => path.join(projects, name));
  }

  private async makeInClaude(): Promise<Made['claude']> {
    const parent = await this.claude.say(FIRST);
    await this.claude.say(claudeMock.DELEGATE, `claude --resume ${parent}`);
    const fork = await this.claude.say(FORKED, `claude --resume ${parent} --fork-session`);
    writeFile(path.join(path.dirname(this.filesOfClaude(`${parent}.jsonl`)[0]), 'memory/MEMORY.md'), MEMORY);
    // What was written in the last ten minutes counts as in use.
    const earlier = Date.now() / 1000 - 3600;
    for (const file of this.filesOfClaude('')) fs.utimesSync(file, earlier, earlier);
    return { parent, fork };
  }

  private async assertInClaude({ parent, fork }: Made['claude']): Promise<void> {
    const sentWith = (prompt: string) => this.models.claude.requests.findLast((each) => each.includes(prompt))!;
    // This takes the latest session that it lists for the folder, and otherwise silently begins a new one.
    assert.ok([parent, fork].includes(await this.claude.say('Which one is this', 'claude --continue')));
    for (const [id, earlier] of [
      [parent, `${FIRST}.*${claudeMock.DELEGATED}`],
      [fork, `${FIRST}.*${FORKED}`],
    ]) {
      assert.equal(await this.claude.say(`Go on with ${id}`, `claude --resume ${id}`), id);
      assert.match(sentWith(`Go on with ${id}`), new RegExp(earlier));
    }
    const fresh = await this.claude.say('Where is the ladder');
    assert.ok(sentWith('Where is the ladder').includes(MEMORY));
    const folder = path.dirname(this.filesOfClaude(`${fresh}.jsonl`)[0]);
    for (const end of [`${parent}.jsonl`, `${fork}.jsonl`, `${parent}/subagents/agent-\\w+.jsonl`])
      assert.deepEqual(
        this.filesOfClaude(end).map((file) => file.startsWith(`${folder}/`)),
        [true],
        end,
      );
  }

  private makeInCodex(): Promise<Made['codex']> {
    return this.codex.serve(async (server) => {
      const parent = (await server.call('thread/start', { cwd: this.project })).thread.id;
      await server.say(parent, FIRST);
      await server.say(parent, codexMock.DELEGATE);
      const isAnother = ({ method, params }) => method === 'turn/completed' && params.threadId !== parent;
      const subagent = (await eventually(() => server.received.find(isAnother))).params.threadId;
      await server.call('thread/name/set', { threadId: parent, name: NAME });
      const fork = (await server.call('thread/fork', { threadId: parent })).thread.id;
      await server.say(fork, FORKED);
      return { parent, subagent, fork };
    });
  }

  /** What Codex's own picker shows in a folder, with each session's name. */
  listedByCodex(cwd = this.project): Promise<Record<string, string | null>> {
    return this.codex.serve(async (server) => {
      const sourceKinds = ['cli', 'vscode', 'exec', 'appServer', 'subAgent'];
      const { data } = await server.call('thread/list', { cwd, sourceKinds, useStateDbOnly: true });
      return Object.fromEntries(data.map(({ id, name }) => [id, name]));
    });
  }

  private async assertInCodex({ parent, fork, subagent }: Made['codex']): Promise<void> {
    const listed = await this.listedByCodex();
    assert.deepEqual([Object.keys(listed).sort(), listed[parent]], [[parent, fork, subagent].sort(), NAME]);
    const earlier = { [parent]: FIRST, [fork]: `${FIRST}.*${FORKED}`, [subagent]: codexMock.DELEGATED };
    await this.codex.serve(async (server) => {
      for (const [threadId, words] of Object.entries(earlier)) {
        assert.equal((await server.call('thread/resume', { threadId })).cwd, this.project);
        await server.say(threadId, `Go on with ${threadId}`);
        assert.match(
          this.models.codex.inputs.findLast((each) => each.includes(`Go on with ${threadId}`))!,
          new RegExp(words),
        );
      }
    });
  }
}
