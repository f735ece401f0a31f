import { once } from 'node:events';
import { createServer, type Server } from 'node:http';
import type { AddressInfo } from 'node:net';
import { json } from 'node:stream/consumers';

export const DELEGATE = 'Ask a subagent to count the pears.';
export const DELEGATED = 'Count the pears in the north row.';

interface Message {
  role: string;
  content: unknown;
}

/** Speaks Anthropic's streamed messages on loopback. Asked to count, it runs a command with a very long output. Told to `DELEGATE`, it starts a subagent. */
export class MockMessages {
  /** The conversation of each request, as JSON. */
  readonly requests: string[] = [];
  private readonly server: Server = createServer(async (request, response) => {
    if (request.method !== 'POST' || request.url?.split('?')[0] !== '/v1/messages')
      return response.writeHead(404).end();
    const { messages, model } = (await json(request)) as { messages: Message[]; model: string };
    const number = this.requests.push(JSON.stringify(messages));
    const { block, delta, reason } = this.answer(messages, number);
    const usage = { input_tokens: 50, cache_read_input_tokens: 7, output_tokens: 1 };
    const events = {
      message_start: {
        message: { id: `msg_${number}`, type: 'message', role: 'assistant', model, content: [], usage },
      },
      content_block_start: { index: 0, content_block: block },
      content_block_delta: { index: 0, delta },
      content_block_stop: { index: 0 },
      message_delta: { delta: { stop_reason: reason }, usage: { output_tokens: 9 } },
      message_stop: {},
    };
    response.writeHead(200, { 'content-type': 'text/event-stream' });
    for (const [type, event] of Object.entries(events))
      response.write(`event: ${type}\ndata: ${JSON.stringify({ type, ...event })}\n\n`);
    response.end();
  });

  get url(): string {
    return `http://127.0.0.1:${(this.server.address() as AddressInfo).port}`;
  }

  async start(): Promise<this> {
    await once(this.server.listen(0, '127.0.0.1'), 'listening');
    return this;
  }

  stop(): void {
    this.server.close().closeAllConnections();
  }

  private answer(messages: Message[], number: number) {
    const all = JSON.stringify(messages);
    const isDelegating = all.includes(DELEGATE);
    if (!(isDelegating || all.includes('Count the quinces')) || all.includes('tool_result')) {
      const delta = { type: 'text_delta', text: `Understood, this is reply ${number}.` };
      return { block: { type: 'text', text: '' }, delta, reason: 'end_turn' };
    }
    const [name, input] = isDelegating
      ? [
          'Agent',
          { description: 'Count pears', prompt: DELEGATED, subagent_type: 'general-purpose', run_in_background: false },
        ]
      : ['Bash', { command: 'seq -f "quince%g" 1 9000' }];
    return {
      block: { type: 'tool_use', id: `toolu_${number}`, name, input: {} },
      delta: { type: 'input_json_delta', partial_json: JSON.stringify(input) },
      reason: 'tool_use',
    };
  }
}
