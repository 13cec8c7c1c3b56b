// Checks KQL scripts with Microsoft's parser and binder: a JSON string a line in, a verdict out.
require("@kusto/language-service-next/bridge.min.js");
require("@kusto/language-service-next/Kusto.Language.Bridge.min.js");

const { GlobalState, KustoCode, KustoFacts, Symbols, Syntax } = Kusto.Language;
const below = (node, type) => Bridge.toArray(node.GetDescendants(type));
const namesIn = (node, type) => below(node, type).map((name) => name.SimpleName);
const literalsIn = (node) =>
  below(node, Syntax.LiteralExpression)
    .filter((it) => !Bridge.is(it.Parent, Syntax.BracketedName))
    .map((it) => it.LiteralValue);
const messagesOf = (code) => Bridge.toArray(code.GetDiagnostics()).map((it) => it.Message);
const bodyOf = (command) => below(command, Syntax.FunctionBody)[0];

// Runs the commands against a model of a database, so that each sees what the earlier ones made.
class Database {
  members = [];
  made = { problems: [], tables: {}, mappings: {}, policies: {}, views: {}, functions: {} };

  columnsOf(query) {
    const database = new Symbols.DatabaseSymbol.ctor("db", [...this.members]);
    const code = KustoCode.ParseAndAnalyze(query, GlobalState.Default.WithDatabase(database));
    this.made.problems.push(...messagesOf(code));
    return Bridge.toArray(code.ResultType?.Columns ?? []).map((it) => [it.Name, it.Type.Name]);
  }

  tableOf(command) {
    const [table] = namesIn(command, Syntax.NameReference);
    if (!Object.hasOwn(this.made.tables, table)) this.made.problems.push(`No table ${table}`);
    return table;
  }

  ExecuteDatabaseScript() {}

  CreateMergeTable(command) {
    const [name] = namesIn(command, Syntax.NameDeclaration);
    const text = command.toString();
    const schema = text.slice(text.lastIndexOf("("));
    this.members.push(Symbols.TableSymbol.From(schema).WithName(name));
    this.made.tables[name] = this.columnsOf(KustoFacts.GetBracketedName(name));
  }

  CreateOrAlterTableIngestionMapping(command) {
    const [name, entries] = literalsIn(command);
    this.made.mappings[this.tableOf(command)] = { name, entries: JSON.parse(entries) };
  }

  CreateOrAlterFunction(command) {
    const name = namesIn(command, Syntax.NameDeclaration).find((it) => it !== "folder");
    const body = bodyOf(command);
    this.columnsOf(body.Expression.toString());
    this.members.push(new Symbols.FunctionSymbol.$ctor16(name, "()", body.toString(), null));
    this.made.functions[name] = literalsIn(body).filter((it) => typeof it === "string");
  }

  AlterTablePolicyUpdate(command) {
    const table = this.tableOf(command);
    const [policy] = JSON.parse(literalsIn(command)[0]);
    if (JSON.stringify(this.columnsOf(policy.Query)) !== JSON.stringify(this.made.tables[table])) {
      this.made.problems.push(`The policy's columns are not those of ${table}`);
    }
    this.made.policies[table] = policy;
  }

  CreateMaterializedView(command) {
    const [name] = namesIn(command, Syntax.NameDeclaration);
    const columns = this.columnsOf(bodyOf(command).Expression.toString());
    this.made.views[this.tableOf(command)] = { name, columns };
  }
}

// The parser is slow, and slower within a script. So only the first command is parsed there.
function piecesOf(script) {
  const [notes, wrapper, first, ...rest] = script.split(/\n(?=\.)/);
  return [[notes, wrapper, first].join("\n"), ...rest];
}

const parsed = new Map();

function check(script) {
  const database = new Database();
  const { problems } = database.made;
  for (const piece of piecesOf(script)) {
    if (!parsed.has(piece)) parsed.set(piece, KustoCode.Parse(piece));
    const code = parsed.get(piece);
    problems.push(...messagesOf(code));
    // A misspelt command may come with no diagnostic.
    for (const type of [Syntax.UnknownCommand, Syntax.SkippedTokens]) {
      problems.push(...below(code.Syntax, type).map((it) => `Not understood: ${it.toString()}`));
    }
    if (problems.length) break;
    for (const command of below(code.Syntax, Syntax.CustomCommand)) {
      database[command.CommandKind](command);
    }
  }
  return database.made;
}

const keywords = [Syntax.SyntaxFacts.Keywords, KustoFacts.s_engineCommandKeywordsThatNeedBrackets];
console.log(JSON.stringify(keywords.flatMap((words) => Bridge.toArray(words))));
require("readline")
  .createInterface({ input: process.stdin })
  .on("line", (line) => console.log(JSON.stringify(check(JSON.parse(line)))));
