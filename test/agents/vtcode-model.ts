import { createServer, type Server } from 'node:http';
import { json } from 'node:stream/consumers';
import { LoopbackModel } from './loopback-model';

export const DELEGATE = 'Ask a subagent to count the pears.';
export const DELEGATED = 'Never count a pear twice. Count the north row.';
/** This reply ends an `exec` run or a subagent at once. */
const FINISHED = 'The task is complete.';

type Message = { role: string; content: unknown };

/** Speaks OpenAI's chat completions on loopback. Told to `DELEGATE`, it starts a subagent and waits for it. */
export class VtcodeModel extends LoopbackModel {
  /** The conversation that came with each request. */
  readonly inputs: string[] = [];
  protected readonly server: Server = createServer(async (request, response) => {
    if (request.method !== 'POST') return response.writeHead(404).end();
    const { messages, stream } = (await json(request)) as { messages: Message[]; stream?: boolean };
    const message = { role: 'assistant', ...this.answer(messages, this.inputs.push(JSON.stringify(messages))) };
    const finish_reason = 'tool_calls' in message ? 'tool_calls' : 'stop';
    const usage = { prompt_tokens: 100, completion_tokens: 10, total_tokens: 110 };
    const body = (choice: object) =>
      JSON.stringify({ id: 'r', model: 'mock', choices: [{ index: 0, ...choice }], usage });
    response.writeHead(200, { 'content-type': stream ? 'text/event-stream' : 'application/json' });
    const events = [body({ delta: message }), body({ delta: {}, finish_reason }), '[DONE]'];
    response.end(stream ? events.map((event) => `data: ${event}\n\n`).join('') : body({ message, finish_reason }));
  });

  /** The conversation that first brought this prompt. */
  inputWith(prompt: string): string | undefined {
    return this.inputs.find((input) => input.includes(prompt));
  }

  private answer(messages: Message[], serial: number): object {
    const turn = messages.slice(messages.findLastIndex(({ role }) => role === 'user'));
    const results = turn.filter(({ role }) => role === 'tool');
    const isDelegating = JSON.stringify(turn[0].content).includes(DELEGATE) && results.length < 2;
    if (!isDelegating) return { content: `${FINISHED} That was reply ${serial}.` };
    const ids = JSON.stringify(results).match(/agent-worker-[\da-f-]{36}/);
    const request = ids ? { action: 'wait', ids } : { action: 'spawn', agent_type: 'worker', message: DELEGATED };
    const call = { name: 'agent', arguments: JSON.stringify(request) };
    return { content: null, tool_calls: [{ index: 0, id: `call_${serial}`, type: 'function', function: call }] };
  }
}
