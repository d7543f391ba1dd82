import { CircleAlert, TriangleAlert } from 'lucide-react';

interface Props {
  tone: 'warn' | 'bad';
  title: string;
  message: string;
  fix?: string | null;
}

export function Notice({ tone, title, message, fix }: Props) {
  const Icon = tone === 'bad' ? CircleAlert : TriangleAlert;
  const [background, text] = tone === 'bad' ? ['bg-bad-soft', 'text-bad'] : ['bg-warn-soft', 'text-warn'];
  return (
    <div className={`flex gap-2.5 rounded-md px-3 py-2.5 ${background}`}>
      <Icon className={`icon mt-0.5 ${text}`} />
      <div className="min-w-0 space-y-0.5 wrap-anywhere whitespace-pre-wrap">
        <p className={`font-medium ${text}`}>{title}</p>
        <p>{message}</p>
        {fix && (
          <p>
            <span className="font-medium">Fix:</span> {fix}
          </p>
        )}
      </div>
    </div>
  );
}
